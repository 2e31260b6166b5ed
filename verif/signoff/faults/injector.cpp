// The harness around an `Injector`, and the calls that chip.py adds to those of _machine.py.
#include "injector.h"

#define Design Injector
#include "harness.cpp"

EXPORT void gridloom_inject(Machine* machine, const Fault* fault) { machine->design.inject(*fault); }

EXPORT void gridloom_drop_cores(Machine* machine) {
  machine->design.cores_in_reset = true;
  machine->design.inject(machine->design.fault);
}

EXPORT void gridloom_tally(Machine* machine, Tally* tally) {
  Design& design = machine->design;
  *tally = design.tally;
  tally->irq = GET(irq);
  tally->under_way = design.is_asking() || machine->memory.next_response() != NEVER;
}

// A new machine keeps its memory and its cores, and gets the design of `old` as that stands.
EXPORT void gridloom_take_over(Machine* machine, Machine* old) {
  old->design.reveal();
  std::swap(machine->design.top, old->design.top);
}

EXPORT void gridloom_reset(Machine* machine) {
  Design& design = machine->design;
  SET(rst, 1);
  machine->edge(1);
  SET(rst, 0);
}

// The callbacks of the kit's C driver.
EXPORT uint32_t gridloom_driver_read(Machine* machine, uint32_t offset) {
  return gridloom_read(machine, offset);
}
EXPORT void gridloom_driver_write(Machine* machine, uint32_t offset, uint32_t value) {
  gridloom_write(machine, offset, value, false);
}
