   Compiling demo v0.1.0 (/src/demo-crate)
warning: unused variable: `x`
 --> src/lib.rs:1:16
  |
1 | pub fn f(){let x=1;}
  |                ^ help: if this is intentional, prefix it with an underscore: `_x`
  |
  = note: `#[warn(unused_variables)]` (part of `#[warn(unused)]`) on by default

warning: `demo` (lib) generated 1 warning (run `cargo fix --lib -p demo` to apply 1 suggestion)
    Finished `dev` profile [unoptimized + debuginfo] target(s) in 1.57s
