300032 bytes (300 kB, 293 KiB) copied, 3 s, 90.4 kB/s
780+4 records in
781+1 records out
400000 bytes (400 kB, 391 KiB) copied, 4.41927 s, 90.5 kB/s
