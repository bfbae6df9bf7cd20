import torch

from framework.models.batch import Padded
from framework.models.encoders.ranking import Ranking
from framework.models.encoders.strided_cnn import StridedCNN


def test_the_strided_cnn_ignores_padding():
    torch.manual_seed(0)
    encoder, lengths = StridedCNN((3,), channels=(4, 5, 6), kernels=(5, 3, 2)), [1, 6, 13]
    mask = torch.arange(13) < torch.tensor(lengths)[:, None]
    values = torch.randn(3, 13, 3) * mask[..., None]
    alone = [encoder(Padded(values[[row], :length], mask[[row], :length])).values for row, length in enumerate(lengths)]
    torch.testing.assert_close(encoder(Padded(values, mask)).values, torch.cat(alone))


def test_a_ranking_is_a_weighted_sum_without_its_empty_places():
    encoder = Ranking((3,), vocabulary=5, embedding=4, widths=()).eval()
    expected = encoder.rank_weights[:2] @ encoder.embedding.weight[[5, 2]]
    torch.testing.assert_close(encoder(Padded(torch.tensor([[5, 2, 0]]))).values[0], expected, atol=1e-5, rtol=1e-4)
