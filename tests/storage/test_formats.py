"""Stored arrays, as the safetensors library reads them."""

import zlib

import numpy as np
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ratecast.storage.formats import write_arrays
from ratecast.storage.location import Location

KINDS = st.sampled_from(["bool", "uint8", "int32", "int64", "uint64", "float16", "float32", "float64"])
ARRAYS = arrays(KINDS, array_shapes(min_dims=0, min_side=0)).map(np.transpose)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.dictionaries(st.text("ab.é", min_size=1), ARRAYS))
def test_the_library_reads_what_was_written(tmp_path_factory, written):
    file = tmp_path_factory.mktemp("arrays") / "own.safetensors"
    assert write_arrays(Location.of(file), written) == zlib.crc32(file.read_bytes())
    found = safetensors.numpy.load_file(file)
    assert found.keys() == written.keys()
    for name, array in written.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
