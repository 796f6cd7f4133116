/* A file's access is its DACL. Most inherit theirs from the folder, and so does what is made from them. */
#include "format/os/access.h"

#include <errno.h>
#include <string.h>

#include "format/os/windows/win32.h"

static bool withheld;

int snni_win32_access_of(const char *path, union security *room, PSECURITY_DESCRIPTOR *security)
{
    struct wide_path wide;
    DWORD size;
    int error = snni_win32_path(path, &wide);
    if (!error)
        error = error_of(GetFileSecurityW(wide.text, DACL_SECURITY_INFORMATION, room, sizeof *room, &size));
    *security = error ? NULL : room;
    return error == ENOENT || error == ENOTSUP ? 0 : error;
}

static bool lets_all_read(ACCESS_ALLOWED_ACE *entry)
{
    PSID who = &entry->SidStart;
    return entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && entry->Mask & FILE_READ_DATA &&
           (IsWellKnownSid(who, WinWorldSid) || IsWellKnownSid(who, WinAuthenticatedUserSid) ||
            IsWellKnownSid(who, WinBuiltinUsersSid));
}

/* Whether the file takes nothing from its folder, and is closed to some users. */
static bool is_private(const char *path)
{
    union security room;
    PSECURITY_DESCRIPTOR security;
    BOOL present = FALSE, defaulted;
    ACL *list = NULL;
    if (snni_win32_access_of(path, &room, &security) == 0 && security)
        GetSecurityDescriptorDacl(security, &present, &list, &defaulted);
    if (!present || !list)
        return false;
    ACCESS_ALLOWED_ACE *entry;
    for (DWORD i = 0; GetAce(list, i, (void **)&entry); i++)
        if (entry->Header.AceFlags & INHERITED_ACE || lets_all_read(entry))
            return false;
    return true;
}

/* Open to the process's user alone. Should a call fail, the list stays empty, which is open to nobody. */
static PSECURITY_DESCRIPTOR private_access(union security *room)
{
    union {
        TOKEN_USER token;
        char bytes[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    DWORD size;
    ACL *list = (ACL *)(&room->descriptor + 1);
    InitializeAcl(list, sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE, ACL_REVISION);
    if (GetTokenInformation(GetCurrentProcessToken(), TokenUser, &user, sizeof user, &size))
        AddAccessAllowedAceEx(list, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE, FILE_ALL_ACCESS,
                              user.token.User.Sid);
    InitializeSecurityDescriptor(room, SECURITY_DESCRIPTOR_REVISION);
    SetSecurityDescriptorDacl(room, TRUE, list, FALSE);
    SetSecurityDescriptorControl(room, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
    return room;
}

PSECURITY_DESCRIPTOR snni_win32_new_access(union security *room)
{
    return withheld ? private_access(room) : NULL;
}

int snni_os_make_folder(const char *path, const char *like)
{
    struct wide_path wide;
    union security room;
    const bool closed = is_private(like);
    SECURITY_ATTRIBUTES attributes = {sizeof attributes, closed || withheld ? private_access(&room) : NULL,
                                      FALSE};
    int error = snni_win32_path(path, &wide);
    if (!error)
        error = error_of(CreateDirectoryW(wide.text, &attributes));
    if (error != EEXIST)
        return error;
    return closed && !is_private(path)
               ? error_of(SetFileSecurityW(wide.text, DACL_SECURITY_INFORMATION, &room))
               : 0;
}

void snni_os_keep_as_private_as(const char *path)
{
    char input[MAX_PATH_BYTES];
    struct file_info file;
    if (strcmp(path, "/dev/stdin") == 0 && snni_win32_path_of(STANDARD_INPUT, input) == 0)
        path = input;
    withheld |= snni_os_path_info(path, &file) == 0 && file.type == FILE_REGULAR && is_private(path);
}
