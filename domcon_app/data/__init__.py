"""Tables: reading, describing, binning and writing them."""
