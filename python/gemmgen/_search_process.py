"""The program that searches: a line of JSON in, a line out. It starts quickly, without PyTorch.

Its arguments are the libraries to load, with gemmgen's last.
"""

import ctypes
import json
import os
import sys


def main() -> None:
    library = [ctypes.CDLL(path) for path in sys.argv[1:]][-1]
    library.gemmgen_search.restype = ctypes.c_bool
    for line in sys.stdin:
        quest, text = json.loads(line), ctypes.c_char_p()
        found = library.gemmgen_search(
            quest["what"].encode(),
            (ctypes.c_int64 * 4)(*quest["sizes"]),
            ctypes.c_uint32(quest["traits"]),
            ctypes.c_uint64(quest["flags"]),
            ctypes.c_double(quest["seconds"]),
            ctypes.c_bool(quest["again"]),
            *(path and os.fsencode(path) for path in quest["stores"]),
            ctypes.byref(text),
        )
        answer = (text.value or b"out of memory").decode(errors="replace")
        library.gemmgen_free_text(text)
        print(answer if found else json.dumps({"error": answer}), flush=True)
    os._exit(0)  # A compiler may still be at work.


if __name__ == "__main__":
    main()
