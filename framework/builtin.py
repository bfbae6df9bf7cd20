"""The core's own components, registered as any plugin's are."""

from framework.plugins import Plugin
from framework.steps.catalog import POSTPROCESSORS

plugin = Plugin(
    components={
        "competition": {
            "tables": "framework.data.table_competition.TableCompetition",
            "sequences": "framework.data.sequence_competition.SequenceCompetition",
        },
        "adapter": {
            "columns": "framework.data.adapters.columns.Columns",
            "column_block": "framework.data.adapters.block.ColumnBlock",
            "image_files": "framework.data.adapters.image_files.ImageFiles",
            "steps": "framework.data.adapters.steps.Steps",
            "audio_files": "framework.data.adapters.audio_files.AudioFiles",
            "expanded": "framework.data.adapters.expanded.Expanded",
            "terms": "framework.data.adapters.text.Terms",
            "sentence_embedding": "framework.data.adapters.text.SentenceEmbedding",
            "summary": "framework.features.summaries.Summary",
            "random_kernels": "framework.features.kernels.RandomKernels",
            "restored": "framework.features.images.Restored",
            "resized": "framework.features.images.Resized",
            "spectrum": "framework.features.spectra.Spectrum",
            "frozen_backbone": "framework.features.frozen.FrozenBackbone",
        },
        "feature step": {
            "target_encoding": "framework.features.target_encoding.TargetEncoding",
            "tfidf": "framework.features.tfidf.TfIdf",
            "group_scaling": "framework.features.group_scaling.GroupScaling",
            "function": "framework.features.function.Function",
        },
        "member": {
            "network": "framework.models.network.Network",
            "sequence_network": "framework.models.sequences.network.SequenceNetwork",
            "lightgbm": "framework.models.trees.LightGBM",
            "sklearn": "framework.models.estimators.Estimator",
        },
        "encoder": {
            "small_cnn": "framework.models.encoders.cnn.SmallCNN",
            "timm": "framework.models.encoders.backbone.Backbone",
            "stems": "framework.models.sequences.stems.Stems",
            "grid_stems": "framework.models.sequences.stems.GridStems",
            "sequence_image": "framework.models.sequences.imaging.SequenceImage",
            "mlp": "framework.models.encoders.mlp.MLP",
            "ranking": "framework.models.encoders.ranking.Ranking",
            "strided_cnn": "framework.models.encoders.strided_cnn.StridedCNN",
        },
        "fusion": {
            "concat": "framework.models.fusion.Concat",
            "per_step": "framework.models.sequences.pooling.PerStep",
        },
        "pooling": {
            "phase_attention": "framework.models.sequences.pooling.PhaseAttention",
            "with_timeline": "framework.models.sequences.pooling.WithTimeline",
        },
        "context": {"group_context": "framework.models.sequences.context.GroupContext"},
        "sampler": {
            "by_length": "framework.models.sequences.sampling.ByLength",
            "by_group": "framework.models.sequences.sampling.ByGroup",
        },
        "head": {
            "multiclass": "framework.models.heads.Multiclass",
            "dense_classes": "framework.models.sequences.heads.DenseClasses",
            "step_classes": "framework.models.sequences.heads.StepClasses",
            "stretched_classes": "framework.models.sequences.heads.StretchedClasses",
            "binary": "framework.models.heads.Binary",
            "multilabel": "framework.models.heads.Multilabel",
            "regression": "framework.models.heads.Regression",
        },
        "augmentation": {
            "rotate90": "framework.features.image_augmentations.Rotate90",
            "mirror": "framework.features.image_augmentations.Mirror",
            "shift": "framework.features.image_augmentations.Shift",
            "affine": "framework.features.image_augmentations.Affine",
            "last_steps": "framework.features.time_augmentations.LastSteps",
            "random_tail": "framework.features.time_augmentations.RandomTail",
            "window_slice": "framework.features.time_augmentations.WindowSlice",
            "time_warp": "framework.features.time_augmentations.TimeWarp",
            "resample": "framework.features.time_augmentations.Resample",
            "jitter": "framework.features.signal_augmentations.Jitter",
            "scale": "framework.features.signal_augmentations.Scale",
            "magnitude_warp": "framework.features.signal_augmentations.MagnitudeWarp",
            "drop_channels": "framework.features.signal_augmentations.DropChannels",
            "rotate_vectors": "framework.features.signal_augmentations.RotateVectors",
            "sequence_mixup": "framework.features.sequence_mixup.SequenceMixup",
        },
        "metric": {
            "accuracy": "framework.metrics.Accuracy",
            "f1": "framework.metrics.F1",
            "macro_f1": "framework.metrics.MacroF1",
            "auc": "framework.metrics.AUC",
            "log_loss": "framework.metrics.LogLoss",
            "quadratic_kappa": "framework.metrics.QuadraticKappa",
            "map_at_k": "framework.metrics.MeanAveragePrecision",
            "rmse": "framework.metrics.RMSE",
            "rmsle": "framework.metrics.RMSLE",
            "mae": "framework.metrics.MAE",
        },
        "postprocessor": POSTPROCESSORS,
    }
)
