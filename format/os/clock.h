/* Time that only goes forward. */
#ifndef SNN_FORMAT_OS_CLOCK_H
#define SNN_FORMAT_OS_CLOCK_H

double snni_os_seconds(void);
void snni_os_sleep(double seconds); /* under one; a signal may cut it short */

#endif
