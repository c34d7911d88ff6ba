Welcome to Node.js v20.20.2.
Type ".help" for more information.
> [1,2,3].map(x => x * 2)
[ 2, 4, 6 ]
> Math.PI
3.141592653589793
> .exit
