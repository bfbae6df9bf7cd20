"""The core's own components, registered as any plugin's are."""

from framework.plugins import Plugin
from framework.steps.catalog import POSTPROCESSORS

plugin = Plugin(
    components={
        "competition": {"tables": "framework.data.table_competition.TableCompetition"},
        "adapter": {
            "columns": "framework.data.adapters.columns.Columns",
            "column_block": "framework.data.adapters.block.ColumnBlock",
            "image_files": "framework.data.adapters.image_files.ImageFiles",
            "spectrum": "framework.features.spectra.Spectrum",
            "frozen_backbone": "framework.features.frozen.FrozenBackbone",
        },
        "feature step": {
            "target_encoding": "framework.features.target_encoding.TargetEncoding",
            "function": "framework.features.function.Function",
        },
        "member": {
            "network": "framework.models.network.Network",
            "lightgbm": "framework.models.trees.LightGBM",
            "sklearn": "framework.models.estimators.Estimator",
        },
        "encoder": {
            "small_cnn": "framework.models.encoders.cnn.SmallCNN",
            "timm": "framework.models.encoders.backbone.Backbone",
            "mlp": "framework.models.encoders.mlp.MLP",
        },
        "fusion": {"concat": "framework.models.fusion.Concat"},
        "head": {
            "multiclass": "framework.models.heads.Multiclass",
            "binary": "framework.models.heads.Binary",
            "multilabel": "framework.models.heads.Multilabel",
            "regression": "framework.models.heads.Regression",
        },
        "augmentation": {
            "rotate90": "framework.features.image_augmentations.Rotate90",
            "mirror": "framework.features.image_augmentations.Mirror",
            "shift": "framework.features.image_augmentations.Shift",
            "affine": "framework.features.image_augmentations.Affine",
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
