// A HIP program that knows nothing of hwcounters, for the stand-in runtime of tests/amd.
int hipSetDevice(int device);
int hipDeviceSynchronize(void);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
void stand_in_launch(double waves, double valu_per_wave, double read_bytes, double written_bytes);

int main(void) {
    hipSetDevice(0);
    stand_in_launch(1000, 8, 0, 0);
    roctxRangePushA("second");
    stand_in_launch(3000, 8, 0, 0);
    roctxRangePop();
    hipDeviceSynchronize();
    hipSetDevice(1);
    stand_in_launch(500, 2, 0, 0);
    return hipDeviceSynchronize();
}
