"""The rows of torch.distributed."""

from .._handlers import collectives
from .._rows import EVERYTHING, PARTS, Op

ROWS = [
    Op("c10d::_allgather_base_", collectives.all_gather, EVERYTHING),
    Op("c10d::_reduce_scatter_base_", collectives.reduce_scatter, EVERYTHING),
    Op("c10d::allgather_", collectives.all_gather_list, EVERYTHING),
    Op("c10d::allgather_coalesced_", collectives.move, EVERYTHING),
    Op("c10d::allgather_into_tensor_coalesced_", collectives.all_gather, EVERYTHING),
    Op("c10d::allreduce_", collectives.all_reduce, EVERYTHING),
    Op("c10d::allreduce_coalesced_", collectives.all_reduce, EVERYTHING),
    Op("c10d::alltoall_", collectives.move, EVERYTHING),
    Op("c10d::alltoall_base_", collectives.move, EVERYTHING),
    Op("c10d::barrier", collectives.start, EVERYTHING),
    Op("c10d::broadcast_", collectives.move, EVERYTHING),
    Op("c10d::check_for_nan", collectives.start, EVERYTHING),
    Op("c10d::gather_", collectives.move, EVERYTHING),
    Op("c10d::gather_into_tensor_", collectives.move, EVERYTHING),
    Op("c10d::monitored_barrier_", collectives.start, EVERYTHING),
    Op("c10d::recv_", collectives.receive, EVERYTHING),
    Op("c10d::recv_any_source_", collectives.receive, EVERYTHING),
    Op("c10d::reduce_", collectives.reduce, EVERYTHING),
    Op("c10d::reduce_scatter_", collectives.reduce_scatter, EVERYTHING),
    Op("c10d::reduce_scatter_tensor_coalesced_", collectives.reduce_scatter, EVERYTHING),
    Op("c10d::scatter_", collectives.move, EVERYTHING),
    Op("c10d::send", collectives.start, EVERYTHING),
    Op("split_with_sizes_copy", PARTS),
    Op("_c10d_functional::*", PARTS),
    Op("_c10d_functional_autograd::*", PARTS),
    Op("_dtensor::*", PARTS),
    Op("fsdp::*", PARTS),
]
