# make CC=pgcc CFLAGS='-fast -acc -ta=tesla -Minfo=accel'
PROGRAMS = jacobi matmul spmv nbody stencil histogram
CPPFLAGS += -MMD
LDLIBS += -lm

all: $(PROGRAMS)

$(PROGRAMS): %: %.o

clean:
	$(RM) $(PROGRAMS) *.o *.d

-include $(PROGRAMS:=.d)
.PHONY: all clean
