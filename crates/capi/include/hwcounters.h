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

#ifdef __cplusplus
}
#endif

#endif
