// Comes before every traced source file. The compiler reports no access that the C library makes,
// so these calls go through hooks.c, even those that the compiler itself adds.
__asm__(
    ".set memcpy, ow_traced_memcpy\n"
    ".set memmove, ow_traced_memmove\n"
    ".set memset, ow_traced_memset\n"
    ".set pthread_mutex_lock, ow_traced_mutex_lock\n"
    ".set pthread_mutex_trylock, ow_traced_mutex_trylock\n"
    ".set pthread_mutex_unlock, ow_traced_mutex_unlock\n"
    ".set pthread_spin_lock, ow_traced_spin_lock\n"
    ".set pthread_spin_trylock, ow_traced_spin_trylock\n"
    ".set pthread_spin_unlock, ow_traced_spin_unlock\n"
    ".set pthread_rwlock_rdlock, ow_traced_rwlock_rdlock\n"
    ".set pthread_rwlock_wrlock, ow_traced_rwlock_wrlock\n"
    ".set pthread_rwlock_unlock, ow_traced_rwlock_unlock\n");
