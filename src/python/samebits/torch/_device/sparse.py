"""Gives the device the ops that only keep the books of sparse tensors. Any other that is exact,
and has no handler, runs on the host."""

import torch

from .._gate.registration import implementations

# The cpu's kernels for these serve any device. None of them follows an index, so the gate checks
# no indices for an op that has a kernel here.
_OF_STRUCTURE = {
    "Sparse": """_coalesced_ _dimI _dimV _indices _nnz _sparse_coo_tensor_with_dims
        _sparse_coo_tensor_with_dims_and_tensors _values clone copy_ copy_sparse_to_sparse_
        dense_dim empty.memory_format empty_like indices is_coalesced permute resize_as_sparse_
        sparse_dim sparse_resize_ sparse_resize_and_clear_ unsqueeze values zero_ zeros.out""",
    "SparseCsr": """_nnz ccol_indices clone col_indices copy_ crow_indices dense_dim
        empty.memory_format empty_like resize_ resize_as_sparse_ row_indices select.int sparse_dim
        values zero_""",
}


def register() -> None:
    for layout, names in _OF_STRUCTURE.items():
        for name in names.split():
            kernel = torch.library.get_kernel(f"aten::{name}", f"{layout}CPU")
            key = f"{layout}PrivateUse1"
            implementations().impl(name, kernel.call_boxed, key, with_keyset=True)
