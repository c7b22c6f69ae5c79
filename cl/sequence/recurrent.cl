// The order in which a recurrence reads its input. It is element-wise, over int32 [steps, batch].
#include "../args/recurrent.h"
#include "../lib/map.h"

// Gives the row of x[steps, batch] that a sequence reads at a step, or -1 if it has ended.
MAP map_step_order(span row, span step, span sequence, span lengths, step_order_scalars s) {
    const vu32 t = v_bits(get(step)), count = v_bits(get(lengths));
    const vu32 source = (s.reverse ? count - 1 - t : t) * s.batch + v_bits(get(sequence));
    put_bits(row, v_from_bits(((t < count) & (count <= s.steps)) ? source : (vu32)(~0U)));
}
