
In [1]: def f(x):
   ...:     return x * 2
   ...:

In [2]: f(21)
Out[2]: 42

In [3]: exit
