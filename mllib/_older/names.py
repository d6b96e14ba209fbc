"""Pickles name the module that a class was in when they were written. These have since moved."""

import pkgutil
import sys
from types import ModuleType
from typing import Any

MOVED = {
    "mllib.models._winograd": {"Conv3x3": "torch.nn:Conv2d"},
    "mllib.models.described": {"DescribedPrototypes": "mllib.models:DescribedPrototypes"},
    "mllib.estimators._tables": {"Rescale": "mllib.estimators.scaling:Rescale"},
    "mllib.estimators._images": {"transformed": "mllib.estimators.images:transformed"},
}


class _Forwarder(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in MOVED[self.__name__]:
            raise AttributeError(name)
        return pkgutil.resolve_name(MOVED[self.__name__][name])


def forward_old_names() -> None:
    sys.modules.update({name: _Forwarder(name) for name in MOVED})
