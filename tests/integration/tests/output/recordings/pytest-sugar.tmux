
 test_a.py ✓✓✓                                                    60% ██████

―――――――――――――――――――――――――――――――――― test_n[3] ―――――――――――――――――――――――――――――――――――
test_a.py:4: in test_n
    assert n != 3
E   assert 3 != 3

 test_a.py ⨯✓                                                    100% ██████████
=========================== short test summary info ============================
FAILED test_a.py::test_n[3] - assert 3 != 3

Results (0.06s):
       4 passed
       1 failed
         - test_a.py:2 test_n[3]
