"""Reading an ONNX file whole, with any weights that its exporter put beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from osnrbench.errors import OsnrbenchError
from osnrbench.files.text import check_size

MAX_BYTES = 512 << 20  # of a file and its external data together
Part = TypeVar("Part")


def parts(message: Any, kind: type[Part]) -> Iterator[Part]:
    """Every tensor or node in a model, however deep in its subgraphs, functions or attributes."""
    if isinstance(message, kind):
        yield message
    if isinstance(message, onnx.TensorProto):  # listing its fields would copy its data
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from parts(child, kind)


def _data_file(path: Path, location: str) -> Path:
    """The external data of the model at `path`, if they lie in its folder. A model may name any file."""
    data = path.parent / location
    folders = path.parent.resolve(), path.resolve().parent  # a cache may hold both files as links into one folder
    if "\0" in location or data.parent != path.parent or data.resolve().parent not in folders:
        raise OsnrbenchError(f"{path} keeps external data in {location[:100]!r}; they must lie beside the file")
    if not data.is_file():
        raise OsnrbenchError(f"{path} keeps external data in {location[:100]!r}, which is not beside it")
    return data


def _take_in(tensor: onnx.TensorProto, path: Path, room_bytes: int) -> int:
    """Move one tensor's external data into it, and return their size."""
    stated = {entry.key: entry.value for entry in tensor.external_data}
    data = _data_file(path, str(stated.get("location", "")))
    available = data.stat().st_size
    try:
        offset = int(stated.get("offset", 0))
        length = int(stated.get("length", available - offset))
    except ValueError:
        offset = length = -1
    if min(offset, length) < 0 or offset + length > available:
        raise OsnrbenchError(f"{data} is cut short, or is not the external data of {path}")
    if length > room_bytes:
        raise OsnrbenchError(f"{path} and its external data are larger than the limit of {MAX_BYTES >> 20} MiB")
    with data.open("rb") as file:
        file.seek(offset)
        tensor.raw_data = file.read(length)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return length


def _external(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    tensors = parts(model, onnx.TensorProto)
    return [tensor for tensor in tensors if tensor.data_location == onnx.TensorProto.EXTERNAL or tensor.external_data]


def _parse(path: Path) -> onnx.ModelProto:
    check_size(path, "ONNX file", MAX_BYTES)
    try:
        return onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise OsnrbenchError(f"{path} is not an ONNX model, or is damaged") from None


def read(path: Path) -> onnx.ModelProto:
    """The model with all its weights inside it, so that nothing that runs it opens another file."""
    model = _parse(path)
    room_bytes = MAX_BYTES - path.stat().st_size
    for tensor in _external(model):
        room_bytes -= _take_in(tensor, path, room_bytes)
    return model


def self_contained(path: Path) -> bytes:
    """The content of one file that holds the whole model: the file's own, unless it has external data."""
    return read(path).SerializeToString() if _external(_parse(path)) else path.read_bytes()


def session(model: onnx.ModelProto, optimise: bool = True, device: str = "cpu") -> onnxruntime.InferenceSession:
    """ONNX Runtime on a model from `read`. Without `optimise`, every node runs as it is written."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # fatal only: failures come back as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=_providers(device))


def _providers(device: str) -> list[Any]:
    kind, _, number = device.partition(":")
    if kind == "cpu":
        return ["CPUExecutionProvider"]
    if kind != "cuda" or "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise OsnrbenchError(f"ONNX Runtime cannot use the device {device!r}; for cuda, install onnxruntime-gpu")
    return [("CUDAExecutionProvider", {"device_id": number or "0"}), "CPUExecutionProvider"]
