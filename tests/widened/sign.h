#ifndef TESTS_WIDENED_SIGN_H_
#define TESTS_WIDENED_SIGN_H_

int is_positive(float x);

#endif
