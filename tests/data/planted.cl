// Bad kernels, each of which the audit must reject.
kernel void planted(global float *x, global const int *places) {
#if defined(FUSED)
    x[0] = x[1] * x[2] + x[3];
#elif defined(APPROXIMATE)
    x[0] = native_sqrt(x[1]) / x[2];
#elif defined(FLUSHING)
    x[0] = x[1] * x[2];
#elif defined(SPILLING)
    float table[1024];
    for (int i = 0; i < 1024; i++)
        table[places[i]] = x[i];
    x[0] = table[places[1024]];
#elif defined(CHAINED)
    float total = 0;
    for (int i = 1; i < places[0]; i++)
        total += x[i];
    x[0] = total;
#endif
}
