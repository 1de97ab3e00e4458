{ global: gemmgen_store_*; local: *; };
