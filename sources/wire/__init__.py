"""ZeroMQ sockets and GNU Radio's encodings, shared by the sources and the sinks."""
