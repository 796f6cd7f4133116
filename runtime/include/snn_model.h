/* ---- Models ---------------------------------------------------------------------------------------- */

SNN_API snn_status snn_model_load(const char *path, snn_model **model);

/* Makes an untrained model from the text of a .net file. */
SNN_API snn_status snn_model_parse(const char *text, snn_model **model);

/* Replaces the file in one step: if this fails, or the process dies, the old file is whole. */
SNN_API snn_status snn_model_save(const snn_model *model, const char *path);

SNN_API void snn_model_free(snn_model *model);

/* Drops what only further training needs, and keeps the weights that predictions use. */
SNN_API void snn_model_strip(snn_model *model);

SNN_API size_t snn_model_inputs(const snn_model *model);  /* raw values in a row; 0 while `auto` */
SNN_API size_t snn_model_outputs(const snn_model *model); /* values in an answer; 0 while `auto` */
SNN_API size_t snn_model_parameters(const snn_model *model);
SNN_API uint32_t snn_model_weights_crc32(const snn_model *model);
SNN_API snn_task snn_model_task(const snn_model *model);

/* Names live as long as the model. They are NULL past the end, and where the data had none. */
SNN_API const char *snn_model_input_name(const snn_model *model, size_t input);
SNN_API size_t snn_model_categories(const snn_model *model, size_t input); /* 0 for a number */
SNN_API const char *snn_model_category_name(const snn_model *model, size_t input, size_t category);
SNN_API size_t snn_model_targets(const snn_model *model);
SNN_API const char *snn_model_target_name(const snn_model *model, size_t target);
SNN_API size_t snn_model_classes(const snn_model *model);
SNN_API const char *snn_model_class_name(const snn_model *model, size_t index);

/* ---- Settings -------------------------------------------------------------------------------------- */

SNN_API snn_status snn_settings_create(snn_settings **settings);
SNN_API void snn_settings_free(snn_settings *settings);

/* `name` is a flag of the tools without its dashes, and `value` is what would follow it: ("lr", "0.01").
 * A switch takes "on" or "off". */
SNN_API snn_status snn_settings_set(snn_settings *settings, const char *name, const char *value);

/* Has calls that take these settings tell `notify` what they guessed or chose, a sentence at a time. */
typedef void snn_notice_fn(void *user, const char *sentence);
SNN_API void snn_settings_on_notice(snn_settings *settings, snn_notice_fn *notify, void *user);

typedef enum snn_setting_group {
    SNN_SETTING_TABLE = 1,  /* how a table is read */
    SNN_SETTING_RECIPE = 2, /* how a model is trained; stored with it */
    SNN_SETTING_SHAPE = 4,  /* the layers of a model that is made for a dataset */
    SNN_SETTING_RUN = 8,    /* where and how this run goes */
    SNN_SETTING_PLAN = 16   /* switches of the planner, for studying it */
} snn_setting_group;

/* Structs that the library hands out by pointer may gain fields at their end. */
typedef struct snn_setting_info {
    const char *name;
    snn_setting_group group;
    const char *type;          /* "N", "X", "COLS", "sgd|adam|adamw", ...; NULL for a switch */
    const char *default_value; /* NULL where it depends on the data */
    const char *help;
} snn_setting_info;

/* Lists the settings: NULL past the last. */
SNN_API const snn_setting_info *snn_setting_at(size_t index);
