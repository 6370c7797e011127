/** The file of guest/tracker, which takes its commands and lists its records. */
export const trackerFile = '/sys/kernel/debug/kernrig_tracker';
