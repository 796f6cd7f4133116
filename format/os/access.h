/* Who may read a file: a save changes nobody's access, and what is made from a private file is private. */
#ifndef SNN_FORMAT_OS_ACCESS_H
#define SNN_FORMAT_OS_ACCESS_H

/* Gives an open file the owner, group, mode and ACL of the file at `path`. If that cannot be done in full it
 * fails, and nobody has gained access. */
int snni_os_copy_access(const char *path, int file);

/* Makes a folder, unless it is there, and closes it to those who cannot read the file `like`. */
int snni_os_make_folder(const char *path, const char *like);

/* For a command, as it holds for the whole process: from now on, new files and folders are closed to those
 * who cannot read the file at `path`. Unlike a umask, it also holds under a folder's default ACL. */
void snni_os_keep_as_private_as(const char *path);
unsigned snni_os_new_mode(unsigned widest);

#endif
