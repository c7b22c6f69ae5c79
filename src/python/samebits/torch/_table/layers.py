"""The rows of the norms and the recurrent layers."""

from .._handlers import norms
from .._rows import AS_GIVEN, PARTS, C, Composite, Op

ROWS = [
    Op("native_layer_norm", C, AS_GIVEN),
    Op("native_layer_norm_backward", C, AS_GIVEN),
    Op("rms_norm", Composite(norms.rms_norm)),
    Op("_fused_rms_norm", C, AS_GIVEN),
    Op("_fused_rms_norm_backward", C, AS_GIVEN),
    Op("native_group_norm", C, AS_GIVEN),
    Op("native_group_norm_backward", C, AS_GIVEN),
    Op("native_batch_norm", C, AS_GIVEN),
    Op("native_batch_norm_backward", C, AS_GIVEN),
    Op("_native_batch_norm_legit", C, AS_GIVEN),
    Op("_native_batch_norm_legit_functional", PARTS),
    Op("_native_batch_norm_legit_no_training", C, AS_GIVEN),
    Op("_batch_norm_with_update", C, AS_GIVEN),
    Op("_batch_norm_with_update_functional", PARTS),
    Op("_batch_norm_no_update", C, AS_GIVEN),
    Op("batch_norm_backward", C, AS_GIVEN),
    Op("batch_norm_update_stats", C, AS_GIVEN),
    Op("batch_norm_stats", C, AS_GIVEN),
    Op("batch_norm_gather_stats", C, AS_GIVEN),
    Op("batch_norm_gather_stats_with_counts", C, AS_GIVEN),
    Op("batch_norm_elemt", C, AS_GIVEN),
    Op("batch_norm_backward_reduce", C, AS_GIVEN),
    Op("batch_norm_backward_elemt", C, AS_GIVEN),
    Op("_weight_norm", Composite(norms.weight_norm)),
]
