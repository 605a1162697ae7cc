"""Makes the manual's site from README.md, docs/, examples/ and the headers' comments."""
