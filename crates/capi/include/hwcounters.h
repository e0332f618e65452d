/* What hwcounters adds to PAPI's interface. Link with -lhwcounters, or with our -lpapi.
 *
 * A call that returns int gives 0 (PAPI_OK) or one of the negative codes of papi.h. */
#ifndef HWCOUNTERS_H
#define HWCOUNTERS_H

#ifdef __cplusplus
extern "C" {
#endif

/* The cause and the cure of this thread's last failed call; "" if none has failed.
 * The text belongs to the library, and changes at the thread's next failure. */
const char *hwcounters_last_error(void);

/* The library's own version, such as "0.1.0". */
const char *hwcounters_version(void);

/* How far a reading can be trusted. */
#define HWCOUNTERS_NOT_COUNTED 0
#define HWCOUNTERS_EXACT 1
#define HWCOUNTERS_ESTIMATED 2 /* scaled up from part of the time, or from too slow a sensor */

typedef struct hwcounters_reading {
    double value;    /* with its fraction; NaN if it was not counted */
    long long count; /* as PAPI_read gives it: rounded, and -1 if it was not counted */
    double coverage; /* the part of the interval for which it was really counted, from 0 to 1 */
    int status;
} hwcounters_reading_t;

/* As PAPI_read, for a running or a stopped set, but an event that was not counted is no error.
 * readings has room for `room` elements; it gives PAPI_EBUF if the set has more events. */
int hwcounters_read(int set, hwcounters_reading_t *readings, int room);

#ifdef __cplusplus
}
#endif

#endif
