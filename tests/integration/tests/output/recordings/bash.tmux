$ echo word word word word word word word word word word word word word word word word word word word word
word word word word word word word word word word word word word word word word word word word word
$ echo hi
hi
$ echo hi
hi
$ exit
exit
