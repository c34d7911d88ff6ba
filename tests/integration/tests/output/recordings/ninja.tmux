[3/5] CC c.o
c.c:3: warning: unused variable
[5/5] CC e.o
