// The optimisers' steps on one tensor.
#include "optimizer.h"

MAP map_adam(span weight, span first, span second, span gradient, adam_scalars s) {
    adam_step(weight, first, second, gradient, s);
}

MAP map_sgd(span weight, span velocity, span gradient, sgd_scalars s) {
    sgd_step(weight, velocity, gradient, s);
}
