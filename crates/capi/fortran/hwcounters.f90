! The hwcounters module, in standard Fortran 2003. Compile it with your program.
!
! Each procedure is the C call of the same name. Strings are ordinary Fortran strings:
! trailing blanks are ignored, and no null is needed.
module hwcounters
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: hwcounters_last_error

contains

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
