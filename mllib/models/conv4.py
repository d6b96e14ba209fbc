"""The four-block convolutional encoder of Vinyals et al. (2016) and Snell et al. (2017)."""

from torch import Tensor, nn

from .expectations import check_images


def conv_block(inputs: int, outputs: int) -> nn.Sequential:
    """Convolution, BatchNorm, ReLU and 2×2 max-pooling, which halves the height and width."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),  # BatchNorm would cancel a bias
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )


class Conv4(nn.Module):
    """Four convolutional blocks: ``[batch, channels, 28, 28]`` to ``[batch, width]``."""

    def __init__(self, channels: int = 1, width: int = 64) -> None:
        super().__init__()
        self.channels, self.arguments = channels, {"channels": channels, "width": width}
        self.first = conv_block(channels, width)  # 28 → 14
        self.rest = nn.Sequential(*(conv_block(width, width) for _ in range(3)))  # 7, 3, 1

    def forward(self, x: Tensor) -> Tensor:
        check_images(self, x)
        return self.rest(self.first(x)).flatten(start_dim=1)
