# Writes the date and size of the file MODEL to NOTE, unless that has them already.
#
# A build tool notices only a file that is newer than what was made from it. A model that was moved
# or unpacked into place is often older.
file(TIMESTAMP "${MODEL}" date "%s.%f" UTC)
file(SIZE "${MODEL}" size)
file(CONFIGURE OUTPUT "${NOTE}" CONTENT "${date} ${size}\n")
