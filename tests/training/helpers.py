import torch
from torch import nn
from torch.utils.data import Dataset

from mllib import losses


class Pairs(Dataset):
    """An ImageSet as a plain torch Dataset, which lists no labels."""

    def __init__(self, whole):
        self.whole, self.reads = whole, 0

    def __len__(self):
        return len(self.whole)

    def __getitem__(self, position):
        self.reads += 1
        return self.whole.images[position], int(self.whole.labels[position])


class LearnedTemperature(nn.Module):
    def __init__(self, start=-1.0):
        super().__init__()
        self.log_tau = nn.Parameter(torch.tensor(start))

    def forward(self, z, labels):
        return losses.supcon_loss(z, labels, self.log_tau.exp())
