from collections.abc import Mapping
from os import PathLike
from types import EllipsisType
from typing import Any, Literal, NoReturn, Protocol, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

__version__: str

@type_check_only
class _SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...

_Path: TypeAlias = str | PathLike[str]
_Input: TypeAlias = ArrayLike | _SupportsDLPack | _Path
_Output: TypeAlias = NDArray[Any] | _SupportsDLPack | _Path
_Out: TypeAlias = Mapping[str, _Output] | _Output
_Setting: TypeAlias = complex | np.generic | str

@type_check_only
class _Options(TypedDict, total=False):
    threads: int | None
    backend: str | None
    overflow: Literal["error", "wrap", "saturate"] | None
    window: str | slice | tuple[slice | EllipsisType, ...] | None
    nodata: Mapping[str, _Setting | None] | None
    compress: str | None
    memory: int | None
    compile: Literal["auto", "wait", "off"] | None

@type_check_only
class _Stage(TypedDict):
    backend: str
    reason: str
    nodes: tuple[str, ...]
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    shape: tuple[int, ...]
    window: tuple[int, ...]
    windows: int
    instructions: int
    threads: int

@type_check_only
class _Op(TypedDict):
    name: str
    group: str
    parameters: str
    aliases: tuple[str, ...]
    types: tuple[str, ...]

class Error(Exception):
    status: Literal["usage", "graph", "file", "fault", "backend", "memory"]

@final
class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> NoReturn: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Graph:
    @property
    def name(self) -> str | None: ...
    @property
    def inputs(self) -> tuple[str, ...]: ...
    @property
    def outputs(self) -> tuple[str, ...]: ...
    @property
    def params(self) -> tuple[str, ...]: ...
    def run(
        self,
        inputs: Mapping[str, _Input] | None = None,
        out: _Out | None = None,
        params: Mapping[str, _Setting] | None = None,
        *,
        cuda_stream: int | None = None,
    ) -> dict[str, NDArray[Any] | Any]: ...
    def plan(
        self,
        inputs: Mapping[str, _Input] | None = None,
        out: _Out | None = None,
        params: Mapping[str, _Setting] | None = None,
        *,
        cuda_stream: int | None = None,
    ) -> list[_Stage]: ...

def load(path: _Path, /, **options: Unpack[_Options]) -> Graph: ...
def parse(text: str | bytes, /, **options: Unpack[_Options]) -> Graph: ...
def evaluate(
    text: str, /, *, out: _Out | None = None, cuda_stream: int | None = None, **operands: object
) -> Any: ...
def ops() -> list[_Op]: ...
