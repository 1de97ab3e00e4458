{ global: gemmgen_*; local: *; };
