"""Gives the device the ops that only keep the books of sparse tensors."""

import torch

from .._gate.registration import implementations

# The cpu's kernels for these serve any device.
_OF_STRUCTURE = """_coalesced_ _dimI _dimV _indices _nnz _sparse_coo_tensor_with_dims
    _sparse_coo_tensor_with_dims_and_tensors _values clone copy_ copy_sparse_to_sparse_ dense_dim
    empty.memory_format empty_like indices is_coalesced resize_as_sparse_ sparse_dim values zero_"""


def register() -> None:
    for name in _OF_STRUCTURE.split():
        kernel = torch.library.get_kernel(f"aten::{name}", "SparseCPU")
        implementations().impl(name, kernel.call_boxed, "SparsePrivateUse1", with_keyset=True)
