// A HIP program that knows nothing of hwcounters, for the stand-in runtime of tests/amd.
int hipSetDevice(int device);
int hipDeviceSynchronize(void);
void stand_in_launch(double waves, double valu_per_wave, double read_bytes, double written_bytes);

int main(void) {
    hipSetDevice(0);
    stand_in_launch(4000, 8, 0, 0);
    hipDeviceSynchronize();
    hipSetDevice(1);
    stand_in_launch(500, 2, 0, 0);
    return hipDeviceSynchronize();
}
