! The Fortran interface's part in acts.c.
module part
  use, intrinsic :: iso_c_binding
  use hwcounters
  implicit none

  interface
    subroutine say(label, text) bind(c)
      import
      character(kind=c_char) :: label(*), text(*)
    end subroutine
    subroutine say_number(label, number) bind(c)
      import
      character(kind=c_char) :: label(*)
      integer(c_long_long), value :: number
    end subroutine
    subroutine say_reading(count, status, coverage) bind(c)
      import
      integer(c_long_long), value :: count
      character(kind=c_char) :: status(*)
      real(c_double), value :: coverage
    end subroutine
    subroutine play(chosen) bind(c)
      import
      type(c_funptr), value :: chosen
    end subroutine
  end interface

contains

  ! Padded with blanks, as Fortran programs have their strings.
  recursive function padded(text)
    character(kind=c_char), intent(in) :: text(*)
    character(len=200) :: padded
    integer :: at
    padded = ""
    do at = 1, len(padded)
      if (text(at) == c_null_char) exit
      padded(at:at) = text(at)
    end do
  end function

  recursive integer function stop_in_full(set) result(code)
    integer(c_int), intent(in) :: set
    integer(c_long_long) :: values(16)
    type(hwcounters_reading) :: readings(16)
    character(len=11) :: status
    integer :: at
    code = PAPI_stop(set, values)
    if (code == PAPI_OK .or. code == PAPI_ECLOST) code = hwcounters_read(set, readings)
    if (code /= PAPI_OK) return
    do at = 1, PAPI_num_events(set)
      if (readings(at)%status == HWCOUNTERS_NOT_COUNTED) status = "not_counted"
      if (readings(at)%status == HWCOUNTERS_EXACT) status = "exact"
      if (readings(at)%status == HWCOUNTERS_ESTIMATED) status = "estimated"
      call say_reading(readings(at)%count, trim(status)//c_null_char, readings(at)%coverage)
    end do
  end function

  subroutine list()
    character(len=PAPI_MAX_STR_LEN) :: name
    integer :: event, code
    event = PAPI_L1_DCM
    if (PAPI_query_event(event) == PAPI_OK) call say("preset"//c_null_char, "PAPI_L1_DCM"//c_null_char)
    do
      call PAPIF_enum_event(event, PAPI_PRESET_ENUM_CPU_AVAIL, code)
      if (code /= PAPI_OK) exit
      call PAPIF_event_code_to_name(event, name, code)
      call say("preset"//c_null_char, trim(name)//c_null_char)
    end do
  end subroutine

  recursive subroutine player(verb, text, set) bind(c)
    character(kind=c_char), intent(in) :: verb(*), text(*)
    integer(c_int) :: set, code, at
    integer(c_long_long) :: values(16)
    code = PAPI_OK
    select case (padded(verb))
    case ("add")
      if (set == PAPI_NULL) call PAPIF_create_eventset(set, code)
      call PAPIF_add_named_event(set, padded(text), code)
    case ("multiplex")
      if (set == PAPI_NULL) call PAPIF_create_eventset(set, code)
      call PAPIF_set_multiplex(set, code)
    case ("start")
      call PAPIF_start(set, code)
    case ("stop")
      call PAPIF_stop(set, values, code)
      if (code == PAPI_OK) then
        do at = 1, PAPI_num_events(set)
          call say_number("value"//c_null_char, values(at))
        end do
      end if
    case ("stop_in_full")
      code = stop_in_full(set)
    case ("destroy")
      call PAPIF_cleanup_eventset(set, code)
      if (code == PAPI_OK) call PAPIF_destroy_eventset(set, code)
    case ("list")
      call list()
    case ("leave")
    case ("push")
      call hwcounters_region_push(padded(text), code)
    case ("end")
      call hwcounters_region_end(padded(text), code)
    case ("flush")
      call hwcounters_region_flush(code)
    case default
      error stop
    end select
    if (code /= PAPI_OK) call say("error"//c_null_char, hwcounters_last_error()//c_null_char)
  end subroutine

end module

program main
  use part
  if (PAPI_library_init(PAPI_VER_CURRENT) /= PAPI_VER_CURRENT) error stop
  call play(c_funloc(player))
end program
