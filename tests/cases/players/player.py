"""The Python package's part in acts.c, which is the library that the argument names."""

import ctypes
import itertools
import os
import sys
import threading
import traceback

import hwcounters

numbers = itertools.count()
names, sets, regions = {}, {}, {}


def say(label, text):
    os.write(1, f"{label} {text}\n".encode())


def call(verb, text, number):
    if verb == "add":
        names.setdefault(number, []).append(text)
    elif verb == "start":
        sets[number] = hwcounters.EventSet(names.pop(number))
        sets[number].start()
    elif verb == "stop" and number not in sets:
        say("error", "no set was started")
    elif verb == "stop":
        for reading in sets.pop(number).stop():
            say("value", round(reading.value))
    elif verb == "push":
        region = hwcounters.region(text)
        regions.setdefault((threading.get_ident(), text), []).append(region)
        region.__enter__()
    elif verb == "end":
        begun = regions.get((threading.get_ident(), text)) or [hwcounters.region(text)]
        begun.pop().__exit__(None, None, None)
    else:
        {"flush": hwcounters.flush}[verb]()


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.POINTER(ctypes.c_int))
def player(verb, text, slot):
    if slot[0] < 0:
        slot[0] = next(numbers)
    try:
        call(verb.decode(), text.decode(), slot[0])
    except hwcounters.Error as error:
        say("error", error)


def give_up(unraisable):
    traceback.print_exception(unraisable.exc_value)
    os._exit(1)


# An exception in a callback would be printed and passed over.
sys.unraisablehook = give_up
ctypes.CDLL(sys.argv[1]).play(player)
