"""From a source to sinks: threads, bounded queues, counters and stopping.

    source -> Backlog -> Feed (Analysis: a Tracker per channel) -> Runner -> Delivery -> sinks

`tracking.track` takes the steps of a `Feed` directly.
"""
