// Written by scripts/taken_names.py.

constexpr const char* macros = R"(
ADJ_ESTERROR ADJ_FREQUENCY ADJ_MAXERROR ADJ_MICRO ADJ_NANO ADJ_OFFSET ADJ_OFFSET_SINGLESHOT ADJ_OFFSET_SS_READ
ADJ_SETOFFSET ADJ_STATUS ADJ_TAI ADJ_TICK ADJ_TIMECONST AIO_PRIO_DELTA_MAX BC_BASE_MAX BC_DIM_MAX BC_SCALE_MAX
BC_STRING_MAX BIG_ENDIAN BOOL_MAX BOOL_WIDTH BUFSIZ BYTE_ORDER CHARCLASS_NAME_MAX CHAR_BIT CHAR_MAX CHAR_MIN
CHAR_WIDTH CLOCKS_PER_SEC CLOCK_BOOTTIME CLOCK_BOOTTIME_ALARM CLOCK_MONOTONIC CLOCK_MONOTONIC_COARSE
CLOCK_MONOTONIC_RAW CLOCK_PROCESS_CPUTIME_ID CLOCK_REALTIME CLOCK_REALTIME_ALARM CLOCK_REALTIME_COARSE
CLOCK_TAI CLOCK_THREAD_CPUTIME_ID CLONE_CHILD_CLEARTID CLONE_CHILD_SETTID CLONE_DETACHED CLONE_FILES CLONE_FS
CLONE_IO CLONE_NEWCGROUP CLONE_NEWIPC CLONE_NEWNET CLONE_NEWNS CLONE_NEWPID CLONE_NEWTIME CLONE_NEWUSER
CLONE_NEWUTS CLONE_PARENT CLONE_PARENT_SETTID CLONE_PIDFD CLONE_PTRACE CLONE_SETTLS CLONE_SIGHAND
CLONE_SYSVSEM CLONE_THREAD CLONE_UNTRACED CLONE_VFORK CLONE_VM COLL_WEIGHTS_MAX CPU_ALLOC CPU_ALLOC_SIZE
CPU_AND CPU_AND_S CPU_CLR CPU_CLR_S CPU_COUNT CPU_COUNT_S CPU_EQUAL CPU_EQUAL_S CPU_FREE CPU_ISSET CPU_ISSET_S
CPU_OR CPU_OR_S CPU_SET CPU_SETSIZE CPU_SET_S CPU_XOR CPU_XOR_S CPU_ZERO CPU_ZERO_S CSIGNAL CUDARTAPI
CUDARTAPI_CDECL DELAYTIMER_MAX E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EADV EAFNOSUPPORT EAGAIN EALREADY EBADE
EBADF EBADFD EBADMSG EBADR EBADRQC EBADSLT EBFONT EBUSY ECANCELED ECHILD ECHRNG ECOMM ECONNABORTED
ECONNREFUSED ECONNRESET EDEADLK EDEADLOCK EDESTADDRREQ EDOM EDOTDOT EDQUOT EEXIST EFAULT EFBIG EHOSTDOWN
EHOSTUNREACH EHWPOISON EIDRM EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR EISNAM EKEYEXPIRED
EKEYREJECTED EKEYREVOKED EL2HLT EL2NSYNC EL3HLT EL3RST ELIBACC ELIBBAD ELIBEXEC ELIBMAX ELIBSCN ELNRNG ELOOP
EMEDIUMTYPE EMFILE EMLINK EMSGSIZE EMULTIHOP ENAMETOOLONG ENAVAIL ENETDOWN ENETRESET ENETUNREACH ENFILE ENOANO
ENOBUFS ENOCSI ENODATA ENODEV ENOENT ENOEXEC ENOKEY ENOLCK ENOLINK ENOMEDIUM ENOMEM ENOMSG ENONET ENOPKG
ENOPROTOOPT ENOSPC ENOSR ENOSTR ENOSYS ENOTBLK ENOTCONN ENOTDIR ENOTEMPTY ENOTNAM ENOTRECOVERABLE ENOTSOCK
ENOTSUP ENOTTY ENOTUNIQ ENXIO EOF EOPNOTSUPP EOVERFLOW EOWNERDEAD EPERM EPFNOSUPPORT EPIPE EPROTO
EPROTONOSUPPORT EPROTOTYPE ERANGE EREMCHG EREMOTE EREMOTEIO ERESTART ERFKILL EROFS ESHUTDOWN ESOCKTNOSUPPORT
ESPIPE ESRCH ESRMNT ESTALE ESTRPIPE ETIME ETIMEDOUT ETOOMANYREFS ETXTBSY EUCLEAN EUNATCH EUSERS EWOULDBLOCK
EXDEV EXFULL EXIT_FAILURE EXIT_SUCCESS EXPR_NEST_MAX FD_CLR FD_ISSET FD_SET FD_SETSIZE FD_ZERO FILENAME_MAX
FOPEN_MAX FP_ILOGB0 FP_ILOGBNAN FP_INFINITE FP_INT_DOWNWARD FP_INT_TONEAREST FP_INT_TONEARESTFROMZERO
FP_INT_TOWARDZERO FP_INT_UPWARD FP_LLOGB0 FP_LLOGBNAN FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO HOST_NAME_MAX
HUGE_VAL HUGE_VALF HUGE_VALL HUGE_VAL_F32 HUGE_VAL_F32X HUGE_VAL_F64 HUGE_VAL_F64X INFINITY INT16_C INT16_MAX
INT16_MIN INT16_WIDTH INT32_C INT32_MAX INT32_MIN INT32_WIDTH INT64_C INT64_MAX INT64_MIN INT64_WIDTH INT8_C
INT8_MAX INT8_MIN INT8_WIDTH INTMAX_C INTMAX_MAX INTMAX_MIN INTMAX_WIDTH INTPTR_MAX INTPTR_MIN INTPTR_WIDTH
INT_FAST16_MAX INT_FAST16_MIN INT_FAST16_WIDTH INT_FAST32_MAX INT_FAST32_MIN INT_FAST32_WIDTH INT_FAST64_MAX
INT_FAST64_MIN INT_FAST64_WIDTH INT_FAST8_MAX INT_FAST8_MIN INT_FAST8_WIDTH INT_LEAST16_MAX INT_LEAST16_MIN
INT_LEAST16_WIDTH INT_LEAST32_MAX INT_LEAST32_MIN INT_LEAST32_WIDTH INT_LEAST64_MAX INT_LEAST64_MIN
INT_LEAST64_WIDTH INT_LEAST8_MAX INT_LEAST8_MIN INT_LEAST8_WIDTH INT_MAX INT_MIN INT_WIDTH IOV_MAX LC_ADDRESS
LC_ADDRESS_MASK LC_ALL LC_ALL_MASK LC_COLLATE LC_COLLATE_MASK LC_CTYPE LC_CTYPE_MASK LC_GLOBAL_LOCALE
LC_IDENTIFICATION LC_IDENTIFICATION_MASK LC_MEASUREMENT LC_MEASUREMENT_MASK LC_MESSAGES LC_MESSAGES_MASK
LC_MONETARY LC_MONETARY_MASK LC_NAME LC_NAME_MASK LC_NUMERIC LC_NUMERIC_MASK LC_PAPER LC_PAPER_MASK
LC_TELEPHONE LC_TELEPHONE_MASK LC_TIME LC_TIME_MASK LINE_MAX LITTLE_ENDIAN LLONG_MAX LLONG_MIN LLONG_WIDTH
LOGIN_NAME_MAX LONG_BIT LONG_LONG_MAX LONG_LONG_MIN LONG_MAX LONG_MIN LONG_WIDTH L_ctermid L_cuserid L_tmpnam
MATH_ERREXCEPT MATH_ERRNO MAXFLOAT MAX_CANON MAX_INPUT MB_CUR_MAX MB_LEN_MAX MOD_CLKA MOD_CLKB MOD_ESTERROR
MOD_FREQUENCY MOD_MAXERROR MOD_MICRO MOD_NANO MOD_OFFSET MOD_STATUS MOD_TAI MOD_TIMECONST MQ_PRIO_MAX M_1_PI
M_1_PIf M_1_PIf32 M_1_PIf32x M_1_PIf64 M_1_PIf64x M_1_PIl M_2_PI M_2_PIf M_2_PIf32 M_2_PIf32x M_2_PIf64
M_2_PIf64x M_2_PIl M_2_SQRTPI M_2_SQRTPIf M_2_SQRTPIf32 M_2_SQRTPIf32x M_2_SQRTPIf64 M_2_SQRTPIf64x
M_2_SQRTPIl M_E M_Ef M_Ef32 M_Ef32x M_Ef64 M_Ef64x M_El M_LN10 M_LN10f M_LN10f32 M_LN10f32x M_LN10f64
M_LN10f64x M_LN10l M_LN2 M_LN2f M_LN2f32 M_LN2f32x M_LN2f64 M_LN2f64x M_LN2l M_LOG10E M_LOG10Ef M_LOG10Ef32
M_LOG10Ef32x M_LOG10Ef64 M_LOG10Ef64x M_LOG10El M_LOG2E M_LOG2Ef M_LOG2Ef32 M_LOG2Ef32x M_LOG2Ef64 M_LOG2Ef64x
M_LOG2El M_PI M_PI_2 M_PI_2f M_PI_2f32 M_PI_2f32x M_PI_2f64 M_PI_2f64x M_PI_2l M_PI_4 M_PI_4f M_PI_4f32
M_PI_4f32x M_PI_4f64 M_PI_4f64x M_PI_4l M_PIf M_PIf32 M_PIf32x M_PIf64 M_PIf64x M_PIl M_SQRT1_2 M_SQRT1_2f
M_SQRT1_2f32 M_SQRT1_2f32x M_SQRT1_2f64 M_SQRT1_2f64x M_SQRT1_2l M_SQRT2 M_SQRT2f M_SQRT2f32 M_SQRT2f32x
M_SQRT2f64 M_SQRT2f64x M_SQRT2l NAME_MAX NAN NFDBITS NGROUPS_MAX NL_ARGMAX NL_LANGMAX NL_MSGMAX NL_NMAX
NL_SETMAX NL_TEXTMAX NULL NZERO PATH_MAX PDP_ENDIAN PIPE_BUF PTRDIFF_MAX PTRDIFF_MIN PTRDIFF_WIDTH P_tmpdir
RAND_MAX RENAME_EXCHANGE RENAME_NOREPLACE RENAME_WHITEOUT RE_DUP_MAX RTSIG_MAX SCHAR_MAX SCHAR_MIN SCHAR_WIDTH
SCHED_BATCH SCHED_DEADLINE SCHED_FIFO SCHED_IDLE SCHED_ISO SCHED_OTHER SCHED_RESET_ON_FORK SCHED_RR SEEK_CUR
SEEK_DATA SEEK_END SEEK_HOLE SEEK_SET SEM_VALUE_MAX SHRT_MAX SHRT_MIN SHRT_WIDTH SIG_ATOMIC_MAX SIG_ATOMIC_MIN
SIG_ATOMIC_WIDTH SIZE_MAX SIZE_WIDTH SNAN SNANF SNANF32 SNANF32X SNANF64 SNANF64X SNANL SSIZE_MAX STA_CLK
STA_CLOCKERR STA_DEL STA_FLL STA_FREQHOLD STA_INS STA_MODE STA_NANO STA_PLL STA_PPSERROR STA_PPSFREQ
STA_PPSJITTER STA_PPSSIGNAL STA_PPSTIME STA_PPSWANDER STA_RONLY STA_UNSYNC TIMER_ABSTIME TIME_UTC TMP_MAX
TTY_NAME_MAX UCHAR_MAX UCHAR_WIDTH UINT16_C UINT16_MAX UINT16_WIDTH UINT32_C UINT32_MAX UINT32_WIDTH UINT64_C
UINT64_MAX UINT64_WIDTH UINT8_C UINT8_MAX UINT8_WIDTH UINTMAX_C UINTMAX_MAX UINTMAX_WIDTH UINTPTR_MAX
UINTPTR_WIDTH UINT_FAST16_MAX UINT_FAST16_WIDTH UINT_FAST32_MAX UINT_FAST32_WIDTH UINT_FAST64_MAX
UINT_FAST64_WIDTH UINT_FAST8_MAX UINT_FAST8_WIDTH UINT_LEAST16_MAX UINT_LEAST16_WIDTH UINT_LEAST32_MAX
UINT_LEAST32_WIDTH UINT_LEAST64_MAX UINT_LEAST64_WIDTH UINT_LEAST8_MAX UINT_LEAST8_WIDTH UINT_MAX UINT_WIDTH
ULLONG_MAX ULLONG_WIDTH ULONG_LONG_MAX ULONG_MAX ULONG_WIDTH USHRT_MAX USHRT_WIDTH WCHAR_MAX WCHAR_MIN
WCHAR_WIDTH WCONTINUED WEOF WEXITED WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED WIFSTOPPED WINT_MAX
WINT_MIN WINT_WIDTH WNOHANG WNOWAIT WORD_BIT WSTOPPED WSTOPSIG WTERMSIG WUNTRACED XATTR_LIST_MAX
XATTR_NAME_MAX XATTR_SIZE_MAX alloca assert assert_perror be16toh be32toh be64toh errno htobe16 htobe32
htobe64 htole16 htole32 htole64 isalnum_l isalpha_l isascii isascii_l isblank_l iscntrl_l isdigit_l isgraph_l
islower_l isprint_l ispunct_l isspace_l issubnormal isupper_l isxdigit_l le16toh le32toh le64toh linux
math_errhandling offsetof sched_priority stderr stdin stdout strdupa strndupa toascii toascii_l unix
)";

constexpr const char* declarations = R"(
CUuuid FILE MAJOR_VERSION MINOR_VERSION PATCH_LEVEL a64l abort abs acos acosf acosf32 acosf32x acosf64
acosf64x acosh acoshf acoshf32 acoshf32x acoshf64 acoshf64x acoshl acosl aligned_alloc arc4random
arc4random_buf arc4random_uniform asctime asctime_r asin asinf asinf32 asinf32x asinf64 asinf64x asinh asinhf
asinhf32 asinhf32x asinhf64 asinhf64x asinhl asinl asprintf atan atan2 atan2f atan2f32 atan2f32x atan2f64
atan2f64x atan2l atanf atanf32 atanf32x atanf64 atanf64x atanh atanhf atanhf32 atanhf32x atanhf64 atanhf64x
atanhl atanl atexit atof atoi atol atoll bcmp bcopy blkcnt64_t blkcnt_t blksize_t blockDim blockIdx bsearch
btowc bzero caddr_t calloc canonicalize canonicalize_file_name canonicalizef canonicalizef32 canonicalizef32x
canonicalizef64 canonicalizef64x canonicalizel cbrt cbrtf cbrtf32 cbrtf32x cbrtf64 cbrtf64x cbrtl ceil ceilf
ceilf32 ceilf32x ceilf64 ceilf64x ceill char1 char2 char3 char4 clearenv clearerr clearerr_unlocked clock
clock64 clock_adjtime clock_getcpuclockid clock_getres clock_gettime clock_nanosleep clock_settime clock_t
clockid_t clone comparison_fn_t cookie_close_function_t cookie_io_functions_t cookie_read_function_t
cookie_seek_function_t cookie_write_function_t copysign copysignf copysignf32 copysignf32x copysignf64
copysignf64x copysignl cos cosf cosf32 cosf32x cosf64 cosf64x cosh coshf coshf32 coshf32x coshf64 coshf64x
coshl cosl cospi cospif cpu_set_t ctermid ctime ctime_r cuserid cyl_bessel_i0 cyl_bessel_i0f cyl_bessel_i1
cyl_bessel_i1f daddl daddr_t daylight ddivl dev_t dfmal difftime dim3 div div_t dmull double1 double2 double3
double4 double4_16a double4_32a double_t dprintf drand48 drand48_r drem dremf dreml dsqrtl dsubl duplocale
dysize ecvt ecvt_r erand48 erand48_r erf erfc erfcf erfcf32 erfcf32x erfcf64 erfcf64x erfcinv erfcinvf erfcl
erfcx erfcxf erff erff32 erff32x erff64 erff64x erfinv erfinvf erfl error_t exit exp exp10 exp10f exp10f32
exp10f32x exp10f64 exp10f64x exp10l exp2 exp2f exp2f32 exp2f32x exp2f64 exp2f64x exp2l expf expf32 expf32x
expf64 expf64x expl explicit_bzero expm1 expm1f expm1f32 expm1f32x expm1f64 expm1f64x expm1l f32addf32x
f32addf64 f32addf64x f32divf32x f32divf64 f32divf64x f32fmaf32x f32fmaf64 f32fmaf64x f32mulf32x f32mulf64
f32mulf64x f32sqrtf32x f32sqrtf64 f32sqrtf64x f32subf32x f32subf64 f32subf64x f32xaddf64 f32xaddf64x
f32xdivf64 f32xdivf64x f32xfmaf64 f32xfmaf64x f32xmulf64 f32xmulf64x f32xsqrtf64 f32xsqrtf64x f32xsubf64
f32xsubf64x f64addf64x f64divf64x f64fmaf64x f64mulf64x f64sqrtf64x f64subf64x fabs fabsf fabsf32 fabsf32x
fabsf64 fabsf64x fabsl fadd faddl fatbinData fclose fcloseall fcvt fcvt_r fd_mask fd_set fdim fdimf fdimf32
fdimf32x fdimf64 fdimf64x fdiml fdiv fdivide fdividef fdivl fdopen feof feof_unlocked ferror ferror_unlocked
fflush fflush_unlocked ffma ffmal ffs ffsl ffsll fgetc fgetc_unlocked fgetpos fgetpos64 fgets fgets_unlocked
fgetwc fgetwc_unlocked fgetws fgetws_unlocked fileno fileno_unlocked finite finitef finitel float1 float2
float3 float4 float_t flockfile floor floorf floorf32 floorf32x floorf64 floorf64x floorl fma fmaf fmaf32
fmaf32x fmaf64 fmaf64x fmal fmax fmaxf fmaxf32 fmaxf32x fmaxf64 fmaxf64x fmaximum fmaximum_mag
fmaximum_mag_num fmaximum_mag_numf fmaximum_mag_numf32 fmaximum_mag_numf32x fmaximum_mag_numf64
fmaximum_mag_numf64x fmaximum_mag_numl fmaximum_magf fmaximum_magf32 fmaximum_magf32x fmaximum_magf64
fmaximum_magf64x fmaximum_magl fmaximum_num fmaximum_numf fmaximum_numf32 fmaximum_numf32x fmaximum_numf64
fmaximum_numf64x fmaximum_numl fmaximumf fmaximumf32 fmaximumf32x fmaximumf64 fmaximumf64x fmaximuml fmaxl
fmaxmag fmaxmagf fmaxmagf32 fmaxmagf32x fmaxmagf64 fmaxmagf64x fmaxmagl fmemopen fmin fminf fminf32 fminf32x
fminf64 fminf64x fminimum fminimum_mag fminimum_mag_num fminimum_mag_numf fminimum_mag_numf32
fminimum_mag_numf32x fminimum_mag_numf64 fminimum_mag_numf64x fminimum_mag_numl fminimum_magf fminimum_magf32
fminimum_magf32x fminimum_magf64 fminimum_magf64x fminimum_magl fminimum_num fminimum_numf fminimum_numf32
fminimum_numf32x fminimum_numf64 fminimum_numf64x fminimum_numl fminimumf fminimumf32 fminimumf32x fminimumf64
fminimumf64x fminimuml fminl fminmag fminmagf fminmagf32 fminmagf32x fminmagf64 fminmagf64x fminmagl fmod
fmodf fmodf32 fmodf32x fmodf64 fmodf64x fmodl fmul fmull fopen fopen64 fopencookie fpos64_t fpos_t fprintf
fputc fputc_unlocked fputs fputs_unlocked fputwc fputwc_unlocked fputws fputws_unlocked fread fread_unlocked
free freelocale freopen freopen64 frexp frexpf frexpf32 frexpf32x frexpf64 frexpf64x frexpl fromfp fromfpf
fromfpf32 fromfpf32x fromfpf64 fromfpf64x fromfpl fromfpx fromfpxf fromfpxf32 fromfpxf32x fromfpxf64
fromfpxf64x fromfpxl fsblkcnt64_t fsblkcnt_t fscanf fseek fseeko fseeko64 fsetpos fsetpos64 fsfilcnt64_t
fsfilcnt_t fsid_t fsqrt fsqrtl fsub fsubl ftell ftello ftello64 ftrylockfile funlockfile fwide fwprintf fwrite
fwrite_unlocked fwscanf gamma gammaf gammal gcvt getc getc_unlocked getchar getchar_unlocked getcpu getdate
getdate_err getdate_r getdelim getenv getline getloadavg getpayload getpayloadf getpayloadf32 getpayloadf32x
getpayloadf64 getpayloadf64x getpayloadl getpt getsubopt getw getwc getwc_unlocked getwchar getwchar_unlocked
gid_t gmtime gmtime_r grantpt gridDim hypot hypotf hypotf32 hypotf32x hypotf64 hypotf64x hypotl id_t ilogb
ilogbf ilogbf32 ilogbf32x ilogbf64 ilogbf64x ilogbl initstate initstate_r ino64_t ino_t int1 int16_t int2 int3
int32_t int4 int64_t int8_t int_fast16_t int_fast32_t int_fast64_t int_fast8_t int_least16_t int_least32_t
int_least64_t int_least8_t intmax_t intptr_t isalnum isalpha isblank iscntrl isctype isdigit isgraph isinff
isinfl islower isnanf isnanl isprint ispunct isspace isupper iswalnum iswalnum_l iswalpha iswalpha_l iswblank
iswblank_l iswcntrl iswcntrl_l iswctype iswctype_l iswdigit iswdigit_l iswgraph iswgraph_l iswlower iswlower_l
iswprint iswprint_l iswpunct iswpunct_l iswspace iswspace_l iswupper iswupper_l iswxdigit iswxdigit_l isxdigit
j0 j0f j0f32 j0f32x j0f64 j0f64x j0l j1 j1f j1f32 j1f32x j1f64 j1f64x j1l jn jnf jnf32 jnf32x jnf64 jnf64x jnl
jrand48 jrand48_r key_t l64a labs lcong48 lcong48_r ldexp ldexpf ldexpf32 ldexpf32x ldexpf64 ldexpf64x ldexpl
ldiv ldiv_t lgamma lgamma_r lgammaf lgammaf32 lgammaf32_r lgammaf32x lgammaf32x_r lgammaf64 lgammaf64_r
lgammaf64x lgammaf64x_r lgammaf_r lgammal lgammal_r libraryPropertyType llabs lldiv lldiv_t llmax llmin llogb
llogbf llogbf32 llogbf32x llogbf64 llogbf64x llogbl llrint llrintf llrintf32 llrintf32x llrintf64 llrintf64x
llrintl llround llroundf llroundf32 llroundf32x llroundf64 llroundf64x llroundl locale_t localeconv localtime
localtime_r loff_t log log10 log10f log10f32 log10f32x log10f64 log10f64x log10l log1p log1pf log1pf32
log1pf32x log1pf64 log1pf64x log1pl log2 log2f log2f32 log2f32x log2f64 log2f64x log2l logb logbf logbf32
logbf32x logbf64 logbf64x logbl logf logf32 logf32x logf64 logf64x logl long1 long2 long3 long4 long4_16a
long4_32a longlong1 longlong2 longlong3 longlong4 longlong4_16a longlong4_32a lrand48 lrand48_r lrint lrintf
lrintf32 lrintf32x lrintf64 lrintf64x lrintl lround lroundf lroundf32 lroundf32x lroundf64 lroundf64x lroundl
malloc max max_align_t mblen mbrlen mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstate_t mbstowcs mbtowc memccpy
memcmp memcpy memfrob memmem memmove mempcpy memset min mkdtemp mkostemp mkostemp64 mkostemps mkostemps64
mkstemp mkstemp64 mkstemps mkstemps64 mktemp mktime mode_t modf modff modff32 modff32x modff64 modff64x modfl
mrand48 mrand48_r nan nanf nanf32 nanf32x nanf64 nanf64x nanl nanosleep nearbyint nearbyintf nearbyintf32
nearbyintf32x nearbyintf64 nearbyintf64x nearbyintl newlocale nextafter nextafterf nextafterf32 nextafterf32x
nextafterf64 nextafterf64x nextafterl nextdown nextdownf nextdownf32 nextdownf32x nextdownf64 nextdownf64x
nextdownl nexttoward nexttowardf nexttowardl nextup nextupf nextupf32 nextupf32x nextupf64 nextupf64x nextupl
nlink_t norm norm3d norm3df norm4d norm4df normcdf normcdff normcdfinv normcdfinvf normf nrand48 nrand48_r
nullptr_t obstack_printf obstack_vprintf off64_t off_t on_exit open_memstream open_wmemstream pclose perror
pid_t popen posix_memalign posix_openpt pow powf powf32 powf32x powf64 powf64x powl printf
program_invocation_name program_invocation_short_name pselect ptrdiff_t ptsname ptsname_r putc putc_unlocked
putchar putchar_unlocked putenv puts putw putwc putwc_unlocked putwchar putwchar_unlocked qecvt qecvt_r qfcvt
qfcvt_r qgcvt qsort qsort_r quad_t quick_exit rand rand_r random random_r rcbrt rcbrtf realloc reallocarray
realpath register_t remainder remainderf remainderf32 remainderf32x remainderf64 remainderf64x remainderl
remove remquo remquof remquof32 remquof32x remquof64 remquof64x remquol rename renameat renameat2 rewind
rhypot rhypotf rint rintf rintf32 rintf32x rintf64 rintf64x rintl rnorm rnorm3d rnorm3df rnorm4d rnorm4df
rnormf round roundeven roundevenf roundevenf32 roundevenf32x roundevenf64 roundevenf64x roundevenl roundf
roundf32 roundf32x roundf64 roundf64x roundl rpmatch rsqrt rsqrtf scalb scalbf scalbl scalbln scalblnf
scalblnf32 scalblnf32x scalblnf64 scalblnf64x scalblnl scalbn scalbnf scalbnf32 scalbnf32x scalbnf64
scalbnf64x scalbnl scanf sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getcpu
sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setparam sched_setscheduler
sched_yield secure_getenv seed48 seed48_r select setbuf setbuffer setenv setlinebuf setlocale setns setpayload
setpayloadf setpayloadf32 setpayloadf32x setpayloadf64 setpayloadf64x setpayloadl setpayloadsig setpayloadsigf
setpayloadsigf32 setpayloadsigf32x setpayloadsigf64 setpayloadsigf64x setpayloadsigl setstate setstate_r
setvbuf short1 short2 short3 short4 sigabbrev_np sigdescr_np signgam significand significandf significandl
sigset_t sin sincos sincosf sincosf32 sincosf32x sincosf64 sincosf64x sincosl sincospi sincospif sinf sinf32
sinf32x sinf64 sinf64x sinh sinhf sinhf32 sinhf32x sinhf64 sinhf64x sinhl sinl sinpi sinpif size_t snprintf
sprintf sqrt sqrtf sqrtf32 sqrtf32x sqrtf64 sqrtf64x sqrtl srand srand48 srand48_r srandom srandom_r sscanf
ssize_t std stpcpy stpncpy strcasecmp strcasecmp_l strcat strcmp strcoll strcoll_l strcpy strcspn strdup
strerror strerror_l strerror_r strerrordesc_np strerrorname_np strfromd strfromf strfromf32 strfromf32x
strfromf64 strfromf64x strfroml strfry strftime strftime_l strlen strncasecmp strncasecmp_l strncat strncmp
strncpy strndup strnlen strptime strptime_l strsep strsignal strspn strtod strtod_l strtof strtof32 strtof32_l
strtof32x strtof32x_l strtof64 strtof64_l strtof64x strtof64x_l strtof_l strtok strtok_r strtol strtol_l
strtold strtold_l strtoll strtoll_l strtoq strtoul strtoul_l strtoull strtoull_l strtouq strverscmp strxfrm
strxfrm_l suseconds_t swprintf swscanf system tan tanf tanf32 tanf32x tanf64 tanf64x tanh tanhf tanhf32
tanhf32x tanhf64 tanhf64x tanhl tanl tempnam tgamma tgammaf tgammaf32 tgammaf32x tgammaf64 tgammaf64x tgammal
threadIdx time time_t timegm timelocal timer_create timer_delete timer_getoverrun timer_gettime timer_settime
timer_t timespec_get timespec_getres timezone tmpfile tmpfile64 tmpnam tmpnam_r tolower tolower_l totalorder
totalorderf totalorderf32 totalorderf32x totalorderf64 totalorderf64x totalorderl totalordermag totalordermagf
totalordermagf32 totalordermagf32x totalordermagf64 totalordermagf64x totalordermagl toupper toupper_l
towctrans towctrans_l towlower towlower_l towupper towupper_l trunc truncf truncf32 truncf32x truncf64
truncf64x truncl tzname tzset u_char u_int u_int16_t u_int32_t u_int64_t u_int8_t u_long u_quad_t u_short
uchar1 uchar2 uchar3 uchar4 ufromfp ufromfpf ufromfpf32 ufromfpf32x ufromfpf64 ufromfpf64x ufromfpl ufromfpx
ufromfpxf ufromfpxf32 ufromfpxf32x ufromfpxf64 ufromfpxf64x ufromfpxl uid_t uint uint1 uint16_t uint2 uint3
uint32_t uint4 uint64_t uint8_t uint_fast16_t uint_fast32_t uint_fast64_t uint_fast8_t uint_least16_t
uint_least32_t uint_least64_t uint_least8_t uintmax_t uintptr_t ullmax ullmin ulong ulong1 ulong2 ulong3
ulong4 ulong4_16a ulong4_32a ulonglong1 ulonglong2 ulonglong3 ulonglong4 ulonglong4_16a ulonglong4_32a umax
umin ungetc ungetwc unlockpt unsetenv unshare useconds_t uselocale ushort ushort1 ushort2 ushort3 ushort4
va_list valloc vasprintf vdprintf vfprintf vfscanf vfwprintf vfwscanf vprintf vscanf vsnprintf vsprintf
vsscanf vswprintf vswscanf vwprintf vwscanf warpSize wcpcpy wcpncpy wcrtomb wcscasecmp wcscasecmp_l wcscat
wcschrnul wcscmp wcscoll wcscoll_l wcscpy wcscspn wcsdup wcsftime wcsftime_l wcslen wcsncasecmp wcsncasecmp_l
wcsncat wcsncmp wcsncpy wcsnlen wcsnrtombs wcsrtombs wcsspn wcstod wcstod_l wcstof wcstof32 wcstof32_l
wcstof32x wcstof32x_l wcstof64 wcstof64_l wcstof64x wcstof64x_l wcstof_l wcstok wcstol wcstol_l wcstold
wcstold_l wcstoll wcstoll_l wcstombs wcstoq wcstoul wcstoul_l wcstoull wcstoull_l wcstouq wcswidth wcsxfrm
wcsxfrm_l wctob wctomb wctrans wctrans_l wctrans_t wctype wctype_l wctype_t wcwidth wint_t wmemcmp wmemcpy
wmemmove wmempcpy wmemset wprintf wscanf y0 y0f y0f32 y0f32x y0f64 y0f64x y0l y1 y1f y1f32 y1f32x y1f64 y1f64x
y1l yn ynf ynf32 ynf32x ynf64 ynf64x ynl
)";
