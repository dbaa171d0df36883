#ifndef STANDIN_LINKER_DEFS_H
#define STANDIN_LINKER_DEFS_H

/* Its address is the image's size in flash. */
extern char _flash_used[];

#endif
