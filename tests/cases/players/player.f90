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

  recursive subroutine player(verb, text, set) bind(c)
    character(kind=c_char), intent(in) :: verb(*), text(*)
    integer(c_int) :: set, code, at
    integer(c_long_long) :: values(8)
    select case (padded(verb))
    case ("add")
      if (set == PAPI_NULL) call PAPIF_create_eventset(set, code)
      call PAPIF_add_named_event(set, padded(text), code)
    case ("start")
      call PAPIF_start(set, code)
    case ("stop")
      call PAPIF_stop(set, values, code)
      if (code == PAPI_OK) then
        do at = 1, PAPI_num_events(set)
          call say_number("value"//c_null_char, values(at))
        end do
      end if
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
