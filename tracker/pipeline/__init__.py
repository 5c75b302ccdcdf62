"""From a source to sinks: threads, bounded queues, counters and stopping."""
