"""The numerical core: arrays in, arrays out. No sockets, files, clocks or printing."""
