"""R values with their attributes, to and from R's serialization format.

Files and live sessions both go through this format, so NA and text need no other conversion.
"""

import io
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert, to_r
from rdata.missing import R_FLOAT_NA
from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType, parse_data
from rdata.unparser._xdr import UnparserXDR
lazy from rdata.unparser._unparser import pack_r_object_info

_S4_FLAG = 1 << 4
_LISTS = (RObjectType.VEC, RObjectType.EXPR)
_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)


@dataclass
class RValue:
    """A flat vector or a list, or None for an S4 object, whose slots are its attributes."""

    value: Any
    attrs: dict[str, Any] = field(default_factory=dict)

    def attr(self, name: str) -> Any:
        return self.attrs[name].value if name in self.attrs else None

    def classes(self) -> list[str]:
        return list(self.attr("class")) if "class" in self.attrs else []

    def fields(self) -> dict[str, RValue]:
        """A named list's elements."""
        is_named = isinstance(self.value, list) and "names" in self.attrs
        return dict(zip(self.attr("names"), self.value, strict=True)) if is_named else {}


def text(values: Any) -> Any:
    return np.array([str(value) for value in values], object)


def numbers(values: Any) -> Any:
    """Doubles in column order, with NaN as R's NA."""
    flat = np.asarray(values, float).ravel("F")
    return np.where(np.isnan(flat), R_FLOAT_NA, flat)


def _build(value: RValue, converter: Any) -> Any:
    if value.value is None:
        built = to_r.build_r_object(RObjectType.S4, gp=_S4_FLAG)
    else:
        built = converter.convert_to_r_object(value.value)
    if value.attrs:
        built.attributes = converter.convert_to_r_attributes(value.attrs)
        built.info.attributes, built.info.object = True, "class" in value.attrs
    return built


class _Unparser(UnparserXDR):
    """rdata reads S4 objects but does not write them."""

    def unparse_r_object(self, obj: Any) -> None:
        if obj.info.type != RObjectType.S4:
            return super().unparse_r_object(obj)
        self.unparse_int(pack_r_object_info(obj.info))
        return self.unparse_r_object(obj.attributes)


def dumps(value: Any, file_type: str = "rds") -> bytes:
    """Serialize RValues, arrays, numbers, text, lists and dicts. An "rda" takes a dict."""
    document = to_r.convert_python_to_r_data(
        value, constructor_dict={RValue: _build}, file_type=file_type
    )
    stream = io.BytesIO()
    stream.write(b"RDX3\n" if file_type == "rda" else b"")
    _Unparser(stream).unparse_r_data(document)
    return stream.getvalue()


def _sequence(state: Any) -> tuple[Any, ...]:
    """R stores ``n:m`` as length, start and step. rdata gets a falling one wrong."""
    length, start, step = state.value
    return state.info, start + step * np.arange(int(length))


_COMPACT_VECTORS = {
    **DEFAULT_ALTREP_MAP,
    b"compact_intseq": _sequence,
    b"compact_realseq": _sequence,
}


def loads(raw: bytes) -> RValue:
    """The object of an .rds file, or an .rda file's objects as a named list."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            document = parse_data(raw, altrep_constructor_dict=_COMPACT_VECTORS)
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise ValueError(
            f"this is not R data that can be read ({type(error).__name__}: {error})"
        ) from None
    return _read(document.object, document.extra.encoding or "utf-8")


def _read(node: Any, encoding: str) -> RValue:
    node = node.referenced_object or node
    kind = node.info.type
    value: Any = None
    if kind == RObjectType.LIST:
        pairs = _pairs(node, encoding)
        return RValue(list(pairs.values()), {"names": RValue(text(pairs))})
    if kind in _LISTS:
        value = [_read(each, encoding) for each in node.value]
    elif kind == RObjectType.STR:
        value = np.array([convert(each, default_encoding=encoding) for each in node.value], object)
    elif kind in _NUMBERS:
        value = node.value
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        if value.dtype.kind == "f":  # R's NA is a signalling NaN, on which numpy would warn
            with np.errstate(invalid="ignore"):
                value = np.where(pd.isna(value), np.nan, value)
    return RValue(value, _pairs(node.attributes, encoding))


def _pairs(node: Any, encoding: str) -> dict[str, RValue]:
    pairs = {}
    while node is not None and node.info.type == RObjectType.LIST:
        if node.tag is not None:
            symbol = node.tag.referenced_object or node.tag
            pairs[str(convert(symbol.value, default_encoding=encoding))] = _read(
                node.value[0], encoding
            )
        node = node.value[1]
    return pairs
