! The hwcounters module, in standard Fortran 2003. Compile it with your program.
!
! Each procedure is the C call of the same name. Strings are ordinary Fortran strings:
! trailing blanks are ignored, and no null is needed.
! The names of iso_c_binding come with it, for declaring the arguments.
module hwcounters
  use, intrinsic :: iso_c_binding
  implicit none
  private :: to_c, from_c, report

  include "f90papi.h" ! Installing puts the constants in place of this line.

  type, bind(c) :: hwcounters_reading
    real(c_double) :: value
    integer(c_long_long) :: count
    real(c_double) :: coverage
    integer(c_int) :: status
  end type

  interface
    integer(c_int) function PAPI_library_init(version) bind(c, name="PAPI_library_init")
      import
      integer(c_int), value :: version
    end function
    integer(c_int) function PAPI_is_initialized() bind(c, name="PAPI_is_initialized")
      import
    end function
    integer(c_int) function PAPI_set_debug(level) bind(c, name="PAPI_set_debug")
      import
      integer(c_int), value :: level
    end function
    integer(c_int) function PAPI_query_event(code) bind(c, name="PAPI_query_event")
      import
      integer(c_int), value :: code
    end function
    integer(c_int) function PAPI_enum_event(code, modifier) bind(c, name="PAPI_enum_event")
      import
      integer(c_int), intent(inout) :: code
      integer(c_int), value :: modifier
    end function
    integer(c_int) function PAPI_num_hwctrs() bind(c, name="PAPI_num_hwctrs")
      import
    end function
    integer(c_int) function PAPI_create_eventset(set) bind(c, name="PAPI_create_eventset")
      import
      integer(c_int), intent(inout) :: set
    end function
    integer(c_int) function PAPI_cleanup_eventset(set) bind(c, name="PAPI_cleanup_eventset")
      import
      integer(c_int), value :: set
    end function
    integer(c_int) function PAPI_destroy_eventset(set) bind(c, name="PAPI_destroy_eventset")
      import
      integer(c_int), intent(inout) :: set
    end function
    integer(c_int) function PAPI_add_event(set, code) bind(c, name="PAPI_add_event")
      import
      integer(c_int), value :: set, code
    end function
    integer(c_int) function PAPI_add_events(set, codes, number) bind(c, name="PAPI_add_events")
      import
      integer(c_int), value :: set
      integer(c_int), intent(in) :: codes(*)
      integer(c_int), value :: number
    end function
    integer(c_int) function PAPI_remove_event(set, code) bind(c, name="PAPI_remove_event")
      import
      integer(c_int), value :: set, code
    end function
    integer(c_int) function PAPI_num_events(set) bind(c, name="PAPI_num_events")
      import
      integer(c_int), value :: set
    end function
    integer(c_int) function PAPI_state(set, state) bind(c, name="PAPI_state")
      import
      integer(c_int), value :: set
      integer(c_int), intent(out) :: state
    end function
    integer(c_int) function PAPI_set_multiplex(set) bind(c, name="PAPI_set_multiplex")
      import
      integer(c_int), value :: set
    end function
    integer(c_int) function PAPI_set_domain(domain) bind(c, name="PAPI_set_domain")
      import
      integer(c_int), value :: domain
    end function
    integer(c_int) function PAPI_set_granularity(granularity) bind(c, name="PAPI_set_granularity")
      import
      integer(c_int), value :: granularity
    end function
    integer(c_int) function PAPI_start(set) bind(c, name="PAPI_start")
      import
      integer(c_int), value :: set
    end function
    integer(c_int) function PAPI_read(set, values) bind(c, name="PAPI_read")
      import
      integer(c_int), value :: set
      integer(c_long_long), intent(out) :: values(*)
    end function
    integer(c_int) function PAPI_accum(set, values) bind(c, name="PAPI_accum")
      import
      integer(c_int), value :: set
      integer(c_long_long), intent(inout) :: values(*)
    end function
    integer(c_int) function PAPI_reset(set) bind(c, name="PAPI_reset")
      import
      integer(c_int), value :: set
    end function
    integer(c_int) function PAPI_stop(set, values) bind(c, name="PAPI_stop")
      import
      integer(c_int), value :: set
      integer(c_long_long), intent(out) :: values(*)
    end function
    integer(c_int) function PAPI_ipc(real_time, cpu_time, count, rate) bind(c, name="PAPI_ipc")
      import
      real(c_float), intent(out) :: real_time, cpu_time
      integer(c_long_long), intent(out) :: count
      real(c_float), intent(out) :: rate
    end function
    integer(c_int) function PAPI_flops_rate(code, real_time, cpu_time, count, rate) &
        bind(c, name="PAPI_flops_rate")
      import
      integer(c_int), value :: code
      real(c_float), intent(out) :: real_time, cpu_time
      integer(c_long_long), intent(out) :: count
      real(c_float), intent(out) :: rate
    end function
    integer(c_int) function PAPI_rate_stop() bind(c, name="PAPI_rate_stop")
      import
    end function
    integer(c_int) function PAPI_hl_stop() bind(c, name="PAPI_hl_stop")
      import
    end function
    integer(c_long_long) function PAPI_get_real_cyc() bind(c, name="PAPI_get_real_cyc")
      import
    end function
    integer(c_long_long) function PAPI_get_real_nsec() bind(c, name="PAPI_get_real_nsec")
      import
    end function
    integer(c_long_long) function PAPI_get_real_usec() bind(c, name="PAPI_get_real_usec")
      import
    end function
    integer(c_long_long) function PAPI_get_virt_nsec() bind(c, name="PAPI_get_virt_nsec")
      import
    end function
    integer(c_long_long) function PAPI_get_virt_usec() bind(c, name="PAPI_get_virt_usec")
      import
    end function
    subroutine PAPI_shutdown() bind(c, name="PAPI_shutdown")
    end subroutine
  end interface

contains

  integer(c_int) function PAPI_add_named_event(set, name)
    integer(c_int), intent(in) :: set
    character(len=*), intent(in) :: name
    interface
      integer(c_int) function in_c(set, name) bind(c, name="PAPI_add_named_event")
        import
        integer(c_int), value :: set
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    PAPI_add_named_event = in_c(set, to_c(name))
  end function

  integer(c_int) function PAPI_remove_named_event(set, name)
    integer(c_int), intent(in) :: set
    character(len=*), intent(in) :: name
    interface
      integer(c_int) function in_c(set, name) bind(c, name="PAPI_remove_named_event")
        import
        integer(c_int), value :: set
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    PAPI_remove_named_event = in_c(set, to_c(name))
  end function

  integer(c_int) function PAPI_query_named_event(name)
    character(len=*), intent(in) :: name
    interface
      integer(c_int) function in_c(name) bind(c, name="PAPI_query_named_event")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    PAPI_query_named_event = in_c(to_c(name))
  end function

  integer(c_int) function PAPI_event_name_to_code(name, code)
    character(len=*), intent(in) :: name
    integer(c_int), intent(out) :: code
    interface
      integer(c_int) function in_c(name, code) bind(c, name="PAPI_event_name_to_code")
        import
        character(kind=c_char), intent(in) :: name(*)
        integer(c_int), intent(out) :: code
      end function
    end interface
    PAPI_event_name_to_code = in_c(to_c(name), code)
  end function

  integer(c_int) function PAPI_hl_region_begin(name)
    character(len=*), intent(in) :: name
    interface
      integer(c_int) function in_c(name) bind(c, name="PAPI_hl_region_begin")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    PAPI_hl_region_begin = in_c(to_c(name))
  end function

  integer(c_int) function PAPI_hl_read(name)
    character(len=*), intent(in) :: name
    interface
      integer(c_int) function in_c(name) bind(c, name="PAPI_hl_read")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    PAPI_hl_read = in_c(to_c(name))
  end function

  integer(c_int) function PAPI_hl_region_end(name)
    character(len=*), intent(in) :: name
    interface
      integer(c_int) function in_c(name) bind(c, name="PAPI_hl_region_end")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    PAPI_hl_region_end = in_c(to_c(name))
  end function

  integer(c_int) function PAPI_event_code_to_name(code, name)
    integer(c_int), intent(in) :: code
    character(len=*), intent(out) :: name
    character(kind=c_char), target :: characters(PAPI_MAX_STR_LEN)
    interface
      integer(c_int) function in_c(code, name) bind(c, name="PAPI_event_code_to_name")
        import
        integer(c_int), value :: code
        character(kind=c_char), intent(inout) :: name(*)
      end function
    end interface
    characters = c_null_char
    PAPI_event_code_to_name = in_c(code, characters)
    name = from_c(c_loc(characters))
  end function

  function PAPI_strerror(code) result(text)
    integer(c_int), intent(in) :: code
    character(len=:), allocatable :: text
    interface
      type(c_ptr) function in_c(code) bind(c, name="PAPI_strerror")
        import
        integer(c_int), value :: code
      end function
    end interface
    text = from_c(in_c(code))
  end function

  ! As PAPI_read, with each event's fraction, status and coverage.
  integer(c_int) function hwcounters_read(set, readings)
    integer(c_int), intent(in) :: set
    type(hwcounters_reading), intent(out) :: readings(:)
    interface
      integer(c_int) function in_c(set, readings, room) bind(c, name="hwcounters_read")
        import
        integer(c_int), value :: set, room
        type(hwcounters_reading), intent(out) :: readings(*)
      end function
    end interface
    hwcounters_read = in_c(set, readings, size(readings, kind=c_int))
  end function

  ! The cause and the cure of this thread's last failed call.
  function hwcounters_last_error() result(message)
    character(len=:), allocatable :: message
    interface
      type(c_ptr) function in_c() bind(c, name="hwcounters_last_error")
        import
      end function
    end interface
    message = from_c(in_c())
  end function

  function hwcounters_version() result(version)
    character(len=:), allocatable :: version
    interface
      type(c_ptr) function in_c() bind(c, name="hwcounters_version")
        import
      end function
    end interface
    version = from_c(in_c())
  end function

  ! Regions. The optional status is 0, or a negative code.
  subroutine hwcounters_region_push(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    interface
      integer(c_int) function in_c(name) bind(c, name="hwcounters_region_push")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    call report(in_c(to_c(name)), status)
  end subroutine

  subroutine hwcounters_region_pop(status)
    integer, intent(out), optional :: status
    interface
      integer(c_int) function in_c() bind(c, name="hwcounters_region_pop")
        import
      end function
    end interface
    call report(in_c(), status)
  end subroutine

  subroutine hwcounters_region_end(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    interface
      integer(c_int) function in_c(name) bind(c, name="hwcounters_region_end")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    call report(in_c(to_c(name)), status)
  end subroutine

  integer function hwcounters_region_depth()
    interface
      integer(c_int) function in_c() bind(c, name="hwcounters_region_depth")
        import
      end function
    end interface
    hwcounters_region_depth = in_c()
  end function

  integer(c_int64_t) function hwcounters_region_start(name)
    character(len=*), intent(in) :: name
    interface
      integer(c_int64_t) function in_c(name) bind(c, name="hwcounters_region_start")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    hwcounters_region_start = in_c(to_c(name))
  end function

  subroutine hwcounters_region_stop(range, status)
    integer(c_int64_t), intent(in) :: range
    integer, intent(out), optional :: status
    interface
      integer(c_int) function in_c(range) bind(c, name="hwcounters_region_stop")
        import
        integer(c_int64_t), value :: range
      end function
    end interface
    call report(in_c(range), status)
  end subroutine

  subroutine hwcounters_region_mark(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    interface
      integer(c_int) function in_c(name) bind(c, name="hwcounters_region_mark")
        import
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    call report(in_c(to_c(name)), status)
  end subroutine

  subroutine hwcounters_region_flush(status)
    integer, intent(out), optional :: status
    interface
      integer(c_int) function in_c() bind(c, name="hwcounters_region_flush")
        import
      end function
    end interface
    call report(in_c(), status)
  end subroutine

  ! Regions under ROCTX's names. Push and pop give the level, from 0; pop gives -1 if none is open.
  integer function roctxRangePush(name)
    character(len=*), intent(in) :: name
    roctxRangePush = hwcounters_region_depth()
    call hwcounters_region_push(name)
  end function

  integer function roctxRangePop()
    integer :: status
    roctxRangePop = -1
    call hwcounters_region_pop(status)
    if (status == 0) roctxRangePop = hwcounters_region_depth()
  end function

  integer(c_int64_t) function roctxRangeStart(name)
    character(len=*), intent(in) :: name
    roctxRangeStart = hwcounters_region_start(name)
  end function

  subroutine roctxRangeStop(range)
    integer(c_int64_t), intent(in) :: range
    call hwcounters_region_stop(range)
  end subroutine

  subroutine roctxMark(name)
    character(len=*), intent(in) :: name
    call hwcounters_region_mark(name)
  end subroutine

  subroutine report(code, status)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) status = code
  end subroutine

  pure function to_c(text)
    character(len=*), intent(in) :: text
    character(kind=c_char, len=len_trim(text) + 1) :: to_c
    to_c = trim(text)//c_null_char
  end function

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(len=:), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    interface
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, characters, [strlen(address)])
    text = transfer(characters, repeat(" ", size(characters)))
  end function

end module
