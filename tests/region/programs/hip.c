/* A HIP program for the stand-in runtime. It never waits for a kernel inside a range. */
int hipInit(unsigned), hipDeviceSynchronize(void), roctxRangePushA(const char *), roctxRangePop(void);
void stand_in_launch(double waves, double valu_per_wave, double read_bytes, double written_bytes);

int main(void) {
    hipInit(0);
    stand_in_launch(1, 1, 0, 0);
    roctxRangePushA("outer");
    for (int call = 1; call <= 2; call++) {
        roctxRangePushA("inner");
        stand_in_launch(100 * call, 10 * call, 0, 0);
        roctxRangePop();
    }
    roctxRangePop();
    roctxRangePushA("once");
    stand_in_launch(20, 7, 0, 0);
    roctxRangePop();
    stand_in_launch(4000, 1, 0, 0);
    return hipDeviceSynchronize();
}
